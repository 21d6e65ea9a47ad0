"""Gradient descent on a layered network: from one forward pass to thousands of epochs."""

"""The kinds of problem. Each is a subclass of Settings, imported only when a problem needs it."""

KINDS = {
    "backprop": "annexam.kinds.backprop.kind:Backprop",
    "formula": "annexam.kinds.formula:Formula",
    "gate": "annexam.kinds.gate:Gate",
    "softmax": "annexam.kinds.softmax:Softmax",
}

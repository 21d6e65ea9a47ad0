"""Individual neural-network homework: sheets, worked solutions and careful marking."""

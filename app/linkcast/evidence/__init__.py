"""Support for a triple, found in the graph: paths of known facts, and the rules they follow."""

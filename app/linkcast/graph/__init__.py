"""Reading files of facts into a graph: names, splits and known facts."""

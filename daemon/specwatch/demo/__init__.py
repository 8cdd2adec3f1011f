"""The whole job on a simulated lab, for `specwatch demo`."""

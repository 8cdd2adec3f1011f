"""From official results to a batch for `specwatch update`."""

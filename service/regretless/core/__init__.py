"""Problems, decisions and their rules: pure, with no I/O and no clock."""

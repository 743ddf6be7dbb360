"""Group commit, deadlines and retention: joins the rules to the store."""

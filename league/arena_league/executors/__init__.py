"""Executors, which run jobs in this process, in local ones or on Ray, with the same results."""

"""Where jobs run: in this process, in local ones, or on Ray. That changes no result."""

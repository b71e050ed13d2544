"""How do time and memory grow with the data and the cluster?"""

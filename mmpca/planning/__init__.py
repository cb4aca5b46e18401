"""From a folder of data to an ordinary config that gives the reason for each of its choices.

Start at `planner.make_plan`.
"""

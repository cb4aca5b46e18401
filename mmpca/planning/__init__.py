"""From a data set to an ordinary config, by rules that each give their reason.

`semantic.plan_semantic` and `instances.plan_instances` are the entry points. This module and
`presets` import nothing heavy, so that the commands can list the presets at once.
"""

"""`mmpca.plan`, `mmpca.train` and `mmpca.test`. The commands of the same names call them."""

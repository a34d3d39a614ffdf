"""The machinery of the methods that step a density of walkers through time.

A method supplies a `Rule` for one step: `differences` builds those of Williams et al., and `lattice`
those of Hu. `scheme` applies a rule to a `density` until the walkers are gone, with the kernels
in `stencils`. `bent` adds a mean turn to the steps, and `walks` follows single walkers instead.
"""

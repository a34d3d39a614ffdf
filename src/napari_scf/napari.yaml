name: napari-scf
display_name: Stochastic Completion Fields

"""The napari plugin: layers, docks, hooks and samples. Only this folder imports napari or Qt."""

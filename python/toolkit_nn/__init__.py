"""Toolkit fits neural networks into small devices."""

from toolkit_nn._installation import cmake_dir, plugin_dirs, prefix_dir

__all__ = ["cmake_dir", "plugin_dirs", "prefix_dir"]

# As the verifier, it must not share a mistake with what it checks.
toolkit_add_module(numbering USES verify
  WITHOUT core/graph/geometry.hpp core/graph/rows.hpp core/graph/layout.hpp)

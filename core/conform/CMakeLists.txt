toolkit_add_module(conform
  SOURCES bench.cpp builtin_cases.cpp cases.cpp conform.cpp emit_check.cpp memory_checks.cpp
          planning_checks.cpp result_checks.cpp row_checks.cpp
  USES emit pipeline run)

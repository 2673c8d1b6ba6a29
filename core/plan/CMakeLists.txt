toolkit_add_module(plan
  SOURCES access_distance.cpp accounting.cpp arena_search.cpp buffers.cpp cascade_design.cpp
          cost.cpp first_run.cpp groups.cpp job.cpp memories.cpp occupancy.cpp one_job.cpp one_plan.cpp
          ordering.cpp placement.cpp planned_model.cpp planner.cpp record.cpp row_access.cpp
          schedule.cpp segments.cpp sharing.cpp stored_plan.cpp tflm_bookkeeping.cpp
          tflm_placement.cpp tiling.cpp verifier.cpp verifier_cascade.cpp verifier_tape.cpp
  USES formats order pack rewrite target)
target_link_libraries(toolkit_plan PRIVATE Boost::headers)

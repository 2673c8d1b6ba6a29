toolkit_add_module(report
  SOURCES cascade_json.cpp plan_html.cpp
          inspection.cpp plan_json.cpp run_report.cpp summary.cpp table.cpp target_list.cpp tflm_header.cpp
          tflm_resolver.cpp one_allocations.cpp
  USES plan run)
toolkit_embed_files(toolkit_report page_files.inc
  page/page.html page/page.css page/text.js page/plan.js page/table.js
  page/chart.js page/maps.js page/explorer.js page/sections.js)

toolkit_add_module(report USES recordings stored)
toolkit_embed_files(toolkit_report page_files.inc
  page/page.html page/page.css page/text.js page/plan.js page/table.js
  page/chart.js page/maps.js page/explorer.js page/sections.js)

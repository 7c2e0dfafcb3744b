-- wrk calls these.
globals = { "init", "request", "done" }
include_files = { "loadtest/**/*.lua" }

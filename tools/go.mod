module github.com/shortfleet/shortfleet/tools

go 1.26.0

module github.com/shortfleet/shortfleet/loadtest

go 1.26.0

require github.com/shortfleet/shortfleet v0.0.0

require (
	github.com/go-rod/rod v0.116.2 // indirect
	github.com/makiuchi-d/gozxing v0.1.1 // indirect
	github.com/ysmood/fetchup v0.2.3 // indirect
	github.com/ysmood/goob v0.4.0 // indirect
	github.com/ysmood/got v0.40.0 // indirect
	github.com/ysmood/gson v0.7.3 // indirect
	github.com/ysmood/leakless v0.9.0 // indirect
	golang.org/x/xerrors v0.0.0-20200804184101-5ec99f83aff1 // indirect
)

replace github.com/shortfleet/shortfleet => ../

// Pebble brings in this version from before the module was split. In the workspace it would
// offer the packages that gRPC imports a second time.
exclude google.golang.org/genproto v0.0.0-20230410155749-daa745c078e1

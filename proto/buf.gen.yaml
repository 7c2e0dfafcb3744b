version: v2
plugins:
  - local: .tools/protoc-gen-go
    out: .
    opt: module=github.com/shortfleet/shortfleet
  - local: .tools/protoc-gen-go-vtproto
    out: .
    opt:
      - module=github.com/shortfleet/shortfleet
      - features=marshal+unmarshal+unmarshal_unsafe+size+clone

# `make` builds this stage and `make test` tests it. The rules are in ../common/make.
STAGE := 5
include ../common/make/stage.mk

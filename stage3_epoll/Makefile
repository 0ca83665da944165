# `make` builds this stage and `make test` tests it. The rules are in ../common/make.
STAGE := 3
include ../common/make/stage.mk

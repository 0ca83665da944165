$(BUILD)/stage1/selfcheck: private LDLIBS += -lm

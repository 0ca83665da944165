# The tests again, with as little as a host may offer. common/hosts/poor_host.c says how little.

$(BUILD)/poor_host: $(call objects,common/hosts/poor_host.c)
	$(link)

.PHONY: check-hosts

check-hosts: all test-programs $(BUILD)/poor_host ## run the tests as on an old, small host, and not as root
	@common/hosts/run.sh $(BUILD) $(TESTED)

# Installing and packaging. A stage's own .mk file may add files to INSTALL_DATA.

## PREFIX: where to install (/usr/local); LIBDIR and DESTDIR work as usual
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
LDCONFIG ?= ldconfig

PROGRAMS := $(foreach n,$(STAGES),$(PROGRAMS_$n))

bin_dir = $(DESTDIR)$(PREFIX)/bin
data_dir = $(DESTDIR)$(PREFIX)/share/weft
header_dir = $(DESTDIR)$(PREFIX)/include/weft
lib_dir = $(DESTDIR)$(LIBDIR)

# $1 is a mode, $2 a folder and $3 some files, perhaps none.
put = $(if $3,install -d '$2' && install -m $1 $3 '$2')
# $1 is a folder and $2 some files.
take = rm -f $(foreach file,$(notdir $2),'$1/$(file)')

# The loader finds libraries through a cache, which only root can refresh.
refresh_cache = @if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then \
    PATH="$$PATH:/sbin" $(LDCONFIG); fi

ifneq ($(filter install,$(MAKECMDGOALS)),)
ifeq ($(LINK),shared)
$(error LINK=shared is for tests, and ties the programs to the build folder; install without it)
endif
ifneq ($(filter-out /%,$(firstword $(PREFIX)) $(firstword $(LIBDIR))),)
$(error PREFIX and LIBDIR must be absolute paths)
endif
endif

.PHONY: install uninstall dist

install: library $(PROGRAMS) $(INSTALL_DATA) ## install the headers, libraries and programs
	$(call put,644,$(header_dir),$(BUILD)/include/weft/*.h)
	$(call put,644,$(lib_dir),$(BUILD)/lib/libweft.a)
	$(call put,755,$(lib_dir),$(BUILD)/lib/$(SONAME))
	ln -sf $(SONAME) '$(lib_dir)/libweft.so'
	$(call put,755,$(bin_dir),$(strip $(PROGRAMS)))
	$(call put,644,$(data_dir),$(INSTALL_DATA))
	sed -e '/^#/d; s|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
	    common/make/weft.pc.in | install -D -m 644 /dev/stdin '$(lib_dir)/pkgconfig/weft.pc'
	$(refresh_cache)

uninstall: ## remove what install put there
	$(call take,$(header_dir),$(PUBLIC_HEADERS) weft.h)
	$(call take,$(lib_dir),libweft.a libweft.so $(SONAME))
	$(call take,$(lib_dir)/pkgconfig,weft.pc)
	$(call take,$(bin_dir),$(PROGRAMS))
	$(call take,$(data_dir),$(INSTALL_DATA))
	@rmdir '$(header_dir)' '$(data_dir)' 2>/dev/null || true
	$(refresh_cache)

TARBALL := $(BUILD)/weft-$(VERSION).tar.gz

dist: ## pack the last commit as a source tarball in the build folder
	@mkdir -p $(BUILD)
	git archive --prefix=weft-$(VERSION)/ -o $(TARBALL) HEAD

# The programs that test an installation are written as users write. This is for the linter.
$(BUILD)/obj/common/tools/tests/%: FILE_CFLAGS = -I$(BUILD)/include

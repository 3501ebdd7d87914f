# Builds gravflink with PGXS. The targets that need services are programs under test/.

EXTENSION = gravflink
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
PG_CONFIG ?= pg_config

# These install their own prerequisites, so they must not depend on pg_config.
STACK_GOALS = demo test bench lint format

ifneq ($(filter $(STACK_GOALS),$(MAKECMDGOALS)),)

.PHONY: $(STACK_GOALS)
demo:
	@test/demo
test:
	@test/run
bench:
	@test/run bench $(ONLY)
lint:
	@test/lint
format:
	@test/lint --fix

else

# objects_in(folders): the object of each C or C++ file directly in those folders
objects_in = $(addsuffix .o,$(basename $(sort $(wildcard $(1:=/*.c) $(1:=/*.cpp)))))

MODULE_big = gravflink
BASE_FOLDERS = fdw source shared gravitino view flink ytsaurus database database/postgresql database/mysql format io
OBJS := $(call objects_in,src $(addprefix src/,$(BASE_FOLDERS)))
DATA = $(wildcard sql/updates/*.sql)
DATA_built = $(EXTENSION)--$(EXTVERSION).sql

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --encoding=UTF8

CLIENTS = libcurl jansson libmariadb krb5-gssapi
PG_CPPFLAGS := -Isrc -I$(shell $(PG_CONFIG) --includedir) $(shell pkg-config --cflags $(CLIENTS))
SHLIB_LINK := -lpq $(shell pkg-config --libs $(CLIENTS))

# The optional libraries call the base library, so its symbols stay visible. Calls within one
# library are still bound directly.
BINDING = -fvisibility=default -fno-semantic-interposition
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement $(BINDING) $(WERROR) -MMD -MP
PG_CXXFLAGS = -std=c++20 $(BINDING) $(WERROR) -MMD -MP
PG_LDFLAGS = -Wl,-Bsymbolic-functions
override CFLAGS_SL_MODULE =
override CXXFLAGS_SL_MODULE =
override with_llvm = no

EXTRA_CLEAN = $(DEPENDENCY_FILES)

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PGXS was not found: install PostgreSQL's server headers, or set PG_CONFIG)
endif
include $(PGXS)

$(DATA_built): $(sort $(wildcard sql/extension/*.sql)) $(EXTENSION).control
	cat /dev/null $(filter %.sql,$^) >$@

# $(call optional_library,name,folders,preprocessor flags,linker flags)
#
# Builds and installs name.so from the C and C++ files directly in the folders. A library.mk calls
# it once it has found the library's dependencies:
#
#	ifeq ($(shell pkg-config --exists odbc && echo yes),yes)
#	$(call optional_library,gravflink_odbc,src/database/odbc,,$(shell pkg-config --libs odbc))
#	endif
optional_library = $(eval $(call library_rules,$(1)$(DLSUFFIX),$(call objects_in,$(2)),$(3),$(4)))

define library_rules
OPTIONAL_OBJS += $(2)
EXTRA_CLEAN += $(1) $(2)
$(2): override CPPFLAGS += $(3)
$(1): $(2)
	$$(CC) $$(CFLAGS) -shared -o $$@ $$^ $$(LDFLAGS) $$(LDFLAGS_SL) $(4)
all: $(1)
install: install-$(1)
uninstall: uninstall-$(1)
.PHONY: install-$(1) uninstall-$(1)
install-$(1): $(1) installdirs
	$$(INSTALL_SHLIB) $$< '$$(DESTDIR)$$(pkglibdir)/'
uninstall-$(1):
	rm -f '$$(DESTDIR)$$(pkglibdir)/$(1)'
endef

include $(wildcard src/*/library.mk src/*/*/library.mk)

DEPENDENCY_FILES = $(OBJS:.o=.d) $(OPTIONAL_OBJS:.o=.d)
-include $(DEPENDENCY_FILES)

endif

# gravflink_lake reads Iceberg, Paimon and Hive tables. It is built if Arrow is found: in ARROW_DIR,
# the pyarrow folder of an unpacked wheel, or else through pkg-config.

ifneq ($(ARROW_DIR),)
ARROW_FOLDER := $(abspath $(ARROW_DIR))
arrow_library = $(or $(notdir $(firstword $(sort $(wildcard $(ARROW_FOLDER)/lib$(1).so.*)))),\
	$(error ARROW_DIR has no lib$(1): it should be the folder pyarrow of an unpacked wheel))
ARROW_CPPFLAGS := -isystem $(ARROW_FOLDER)/include
ARROW_LIBS := -L$(ARROW_FOLDER) -Wl,-rpath,$(ARROW_FOLDER) \
	-l:$(call arrow_library,parquet) -l:$(call arrow_library,arrow)
else ifeq ($(shell pkg-config --exists 'parquet >= 19' && echo yes),yes)
ARROW_CPPFLAGS := $(shell pkg-config --cflags parquet arrow)
ARROW_LIBS := $(shell pkg-config --libs parquet arrow)
endif

ifneq ($(ARROW_LIBS),)
LAKE_FOLDERS = src/lake $(addprefix src/lake/,write cache aggregate iceberg paimon hive) \
	$(addprefix src/format/,column arrow avro text codec) $(addprefix src/io/,storage thrift)
LAKE_PACKAGES = libcrypto libxml-2.0 zlib libzstd liblz4 snappy

# OpenSSL comes before Arrow, whose wheel exports a copy of its own.
$(call optional_library,gravflink_lake,$(LAKE_FOLDERS),\
	$(ARROW_CPPFLAGS) $(shell pkg-config --cflags $(LAKE_PACKAGES)),\
	$(shell pkg-config --libs $(LAKE_PACKAGES)) -lbz2 -lroaring $(SHLIB_LINK) $$(ARROW_LIBS) -lstdc++ -lm)

# The loops over columns are written to be vectorised, which -O2 hardly does.
src/lake/filter.o src/format/arrow/pages.o src/format/arrow/layout.o: override CFLAGS += -O3
$(call objects_in,src/lake/aggregate): override CFLAGS += -O3
src/format/arrow/shim.o: override CXXFLAGS += -O3
else
all: no-arrow
.PHONY: no-arrow
no-arrow:
	@echo 'Arrow was not found, so lake tables will not be readable. See docs/lake.md.'
endif

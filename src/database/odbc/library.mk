# Oracle and SQL Server, where unixODBC is installed.
ifeq ($(shell pkg-config --exists odbc && echo yes),yes)
$(call optional_library,gravflink_odbc,src/database/odbc,$(shell pkg-config --cflags odbc),$(shell pkg-config --libs odbc) -pthread)
endif

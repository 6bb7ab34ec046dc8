.PHONY: c-build c-lint c-format

C_PREFIX ?= target/prefix
C_OUT := target/c-tests
C_TESTS := bindings/c/tests
C_FILES := $(wildcard bindings/c/src/*.c $(C_TESTS)/*.[ch] $(C_TESTS)/*.cc tests/bindings/*.c examples/*.c)
C_LIBDIR := $(abspath $(C_PREFIX))/lib
C_HEADER := $(C_PREFIX)/include/ticklease.h
C_CONFIG := PKG_CONFIG_PATH="$(C_LIBDIR)/pkgconfig" pkg-config ticklease
C_FORMAT_VERSION := 23.1.3
C_FORMAT := .tools/clang-format-$(C_FORMAT_VERSION)/bin/clang-format

C_COMPILE = mkdir -p $(@D) && $(CC) -std=c99 -Wall -Wextra -Werror -g -pthread -o $@ \
	$(filter %.c %.o,$^) $$($(C_CONFIG) --cflags)
C_SHARED = $$($(C_CONFIG) --libs) -Wl,-rpath,"$(C_LIBDIR)"
C_STATIC = $$($(C_CONFIG) --static --libs | sed 's/-lticklease/-l:libticklease.a/')
# Older sanitizers crash at random in a position-independent program on newer kernels.
C_ASAN := -fsanitize=address -fno-omit-frame-pointer -no-pie
C_DEFINES = -D_GNU_SOURCE -DCHECKOUT='"$(CURDIR)"' -DLIBRARY='"$(C_LIBDIR)/libticklease.so.1"' \
	-DPACKAGE_VERSION="\"$$($(C_CONFIG) --modversion)\""

c_sources = $(1:%=$(C_TESTS)/%.c) $(wildcard $(C_TESTS)/*.h) $(C_HEADER) bindings/c/c.mk
C_SUITE := check json support mock functions scenarios verbs misuse threads cancel queue jobs \
	owed pool sweeps reports
C_HOST := check json support mock functions fork signals stacks unwinding

c-build: $(addprefix $(C_OUT)/,suite host host-static unload docs service replica churn)

$(C_OUT)/suite: $(call c_sources,$(C_SUITE))
	@$(C_COMPILE) $(C_DEFINES) $(C_ASAN) $(C_SHARED)

# The sanitizer's allocator can deadlock in the child of a threaded process, so these go without.
$(C_OUT)/host: $(call c_sources,$(C_HOST)) $(C_OUT)/exceptions.o
	@$(C_COMPILE) $(C_DEFINES) $(C_SHARED) -lstdc++

$(C_OUT)/host-static: $(call c_sources,$(C_HOST)) $(C_OUT)/exceptions.o $(C_LIBDIR)/libticklease.a
	@$(C_COMPILE) $(C_DEFINES) $(C_STATIC) -lstdc++

$(C_OUT)/exceptions.o: $(C_TESTS)/exceptions.cc $(C_TESTS)/exceptions.h
	@mkdir -p $(@D) && $(CXX) -Wall -Wextra -Werror -g -c -o $@ $<

$(C_OUT)/unload: $(call c_sources,check unload)
	@$(C_COMPILE) $(C_DEFINES) $(C_ASAN) -ldl

# The page's code blocks, in order, are part of one program.
$(C_OUT)/docs.c: docs/c.md
	@mkdir -p $(@D) && sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< >$@

$(C_OUT)/docs: $(C_OUT)/docs.c $(C_HEADER)
	@$(C_COMPILE) $(C_ASAN) $(C_SHARED)

$(C_OUT)/service: examples/service.c $(C_HEADER)
	@$(C_COMPILE) $(C_ASAN) $(C_SHARED)

$(C_OUT)/replica: tests/bindings/replica.c $(C_HEADER)
	@$(C_COMPILE) $(C_ASAN) $(C_SHARED)

# Its memory is measured, which the sanitizer's quarantine would spoil.
$(C_OUT)/churn: tests/bindings/churn.c $(C_HEADER)
	@$(C_COMPILE) $(C_SHARED)

c-lint: $(C_FORMAT)
	$(CC) -std=c99 -pedantic -Wall -Wextra -Wstrict-prototypes -Werror -fsyntax-only -x c $(C_HEADER)
	$(CXX) -std=c++11 -pedantic -Wall -Wextra -Werror -fsyntax-only -x c++ $(C_HEADER)
	bindings/c/check-abi $(C_PREFIX)
	@$(C_FORMAT) --style=file:bindings/c/.clang-format --dry-run --Werror $(C_FILES)

c-format: $(C_FORMAT)
	@$(C_FORMAT) --style=file:bindings/c/.clang-format -i $(C_FILES)

$(C_FORMAT):
	$${PYTHON:-python3} -m venv --clear $(@:%/bin/clang-format=%)
	$(@D)/python -m pip install --quiet --disable-pip-version-check clang-format==$(C_FORMAT_VERSION)

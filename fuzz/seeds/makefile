LIB_REPO?=https://example.test/org/lib
LIB_VERSION ?= 1.2.3
ifeq ($(OS),Darwin)
	SYSTEM = mac
else
SYSTEM := linux
endif
URL = $(LIB_REPO)/releases/download/v$(LIB_VERSION)/lib-$(subst .,_,$(LIB_VERSION))-$(SYSTEM).tar.gz

sources/lib:
	mkdir -p $@ && cd $@ && git init && \
	git remote add origin $(LIB_REPO) && \
	git fetch --depth 1 origin v$(LIB_VERSION) # v1.2.3
	@curl -L "$(URL)" -o lib.tgz; echo "$$SUM  lib.tgz" | sha256sum -c -

# Three jobs that can run side by side: make -j3 -B -f docs/examples/shop.mk
VPATH = $(dir $(MAKEFILE_LIST))

all: shop shop-debug shop-checked.o

shop: shop.c
	cc -O2 -g -pthread -o $@ $<

shop-debug: shop.c
	cc -g -pthread -o $@ $<

shop-checked.o: shop.c
	cc -fanalyzer -w -c -o $@ $<

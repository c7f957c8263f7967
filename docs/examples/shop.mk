# Two jobs that can run side by side. From the top folder: make -j2 -B -f docs/examples/shop.mk
VPATH = docs/examples

all: shop.o by_thread.o

shop.o: CFLAGS += -fanalyzer

%.o: %.c
	cc -O2 -w -Iinclude $(CFLAGS) -c -o $@ $<

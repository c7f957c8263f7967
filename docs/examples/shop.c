/*
 * A small shop, in which four threads serve orders. It has three problems for a profiler to find:
 * a hot loop, a contended lock, and one request that takes far longer than the others.
 *
 *	cc -O2 -g -pthread -o shop shop.c
 */
#if __has_include(<leadsamp_region.h>)
#include <leadsamp_region.h>
#else
#include "../../include/leadsamp_region.h"
#endif

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* In a program this small, the compiler would merge all the functions into one. */
#define NOINLINE __attribute__((noinline))

enum {
	THREADS = 4,
	ORDERS = 500,
	PRODUCTS = 150000,
	ITEMS_MAX = 64,
};

struct product {
	unsigned code, cents, stock;
};

struct order {
	unsigned number, coupons, item_count;
	struct product *items[ITEMS_MAX];
};

static struct product catalog[PRODUCTS];
static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint next_order;
static atomic_ulong revenue_cents;

static unsigned product_code(unsigned index)
{
	return index * 2654435761U;
}

NOINLINE static void load_catalog(void)
{
	for (unsigned i = 0; i < PRODUCTS; i++)
		catalog[i] = (struct product){ product_code(i), 100 + i % 9000, 1000 };
}

NOINLINE static struct product *find_product(unsigned code)
{
	for (unsigned i = 0; i < PRODUCTS; i++)
		if (catalog[i].code == code)
			return &catalog[i];
	abort();
}

NOINLINE static void read_order(struct order *order, unsigned number)
{
	unsigned seed = number;
	order->number = number;
	order->coupons = number == 317 ? 21 : number % 4;
	order->item_count = ITEMS_MAX / 2 + rand_r(&seed) % (ITEMS_MAX / 2);
	for (unsigned i = 0; i < order->item_count; i++)
		order->items[i] = find_product(product_code(rand_r(&seed) % PRODUCTS));
}

/* Each coupon takes a few percent off. Together they may take at most a third. */
NOINLINE static unsigned apply_coupons(unsigned cents, unsigned coupons)
{
	unsigned best = cents;
	for (unsigned chosen = 0; chosen < 1U << coupons; chosen++) {
		unsigned price = cents;
		for (unsigned coupon = 0; coupon < coupons; coupon++)
			if (chosen >> coupon & 1)
				price -= price / (20 + coupon);
		if (price < best && price >= cents - cents / 3)
			best = price;
	}
	return best;
}

NOINLINE static unsigned price_order(const struct order *order)
{
	unsigned cents = 0;
	for (unsigned i = 0; i < order->item_count; i++)
		cents += order->items[i]->cents;
	return apply_coupons(cents, order->coupons) + (cents < 5000 ? 499 : 0);
}

/* The sleep stands for a round trip to another server. */
NOINLINE static void notify_warehouse(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 1500000 }, NULL);
}

NOINLINE static void reserve_stock(const struct order *order)
{
	pthread_mutex_lock(&stock_lock);
	for (unsigned i = 0; i < order->item_count; i++)
		order->items[i]->stock--;
	notify_warehouse();
	if (pthread_mutex_unlock(&stock_lock))
		abort();
}

NOINLINE static void handle_request(unsigned number)
{
	LEADSAMP_BEGIN("request");
	struct order order;
	read_order(&order, number);
	revenue_cents += price_order(&order);
	reserve_stock(&order);
	LEADSAMP_END("request");
}

static void *serve(void *unused)
{
	for (unsigned number; (number = next_order++) < ORDERS;)
		handle_request(number);
	return unused;
}

int main(void)
{
	load_catalog();
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, serve, NULL))
			abort();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%d orders, $%.2f\n", ORDERS, (double)revenue_cents / 100);
	return 0;
}

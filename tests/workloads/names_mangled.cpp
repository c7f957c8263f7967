// Two overloads and a template, each with 2000 page faults.
#include "workload.h"

namespace shop
{
NAMED void fill(int)
{
	take_faults(2000);
}

NAMED void fill(const char *)
{
	take_faults(2000);
}

template <typename Item> struct Cart {
	NAMED void load(Item)
	{
		take_faults(2000);
	}
};
} // namespace shop

int main()
{
	shop::fill(1);
	shop::fill("");
	shop::Cart<long>::load(1);
}

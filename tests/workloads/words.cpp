// An ordinary C++ program: once optimised, most of it is inlined from the standard library.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace corpus
{
static inline __attribute__((always_inline)) unsigned mix(unsigned hash, char letter)
{
	return (hash * 31 + letter) % 1000003;
}

__attribute__((noinline)) unsigned digest(const std::string &text)
{
	unsigned hash = 0;
	for (int round = 0; round < 200; round++)
		for (char letter : text)
			hash = mix(hash, letter);
	return hash;
}
} // namespace corpus

int main(int, char **argv)
{
	std::map<std::string, unsigned> seen;
	std::unordered_map<std::string, std::vector<int>> by_prefix;
	for (int left = atoi(argv[1]); left > 0; left--) {
		std::string word;
		std::generate_n(std::back_inserter(word), 9, [] { return 'a' + random() % 9; });
		by_prefix[word.substr(0, 3)].push_back(left);
		seen[word] += corpus::digest(word);
	}
	std::vector<std::pair<std::string, unsigned>> ranks(seen.begin(), seen.end());
	std::sort(ranks.begin(), ranks.end(), [](auto &a, auto &b) { return a.second > b.second; });
	puts(ranks[0].first.c_str());
}

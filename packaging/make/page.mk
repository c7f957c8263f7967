# The script and style of --format html, which report/html/document.c embeds.
PAGE := report/html/page

.PHONY: lint-page
lint: lint-page
# A node that is not Debian's does not look in Debian's folder for the modules of Debian's eslint.
lint-page: | $(filter deps,$(MAKECMDGOALS))
	NODE_PATH=/usr/share/nodejs eslint --format unix $(PAGE)
	tsc --project $(PAGE)

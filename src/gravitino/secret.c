/*
 * Tells which catalog properties are secret.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "gravitino/secret.h"

static const char *const secret_endings[] = {
	"password",        "secret",     "secretkey",     "token",  "credential",
	"secretaccesskey", "accountkey", "authorization", "apikey", NULL};
static const char *const identity_endings[] = {"jdbcuser", "bypassusername", "accesskey",
                                               "accesskeyid", NULL};

/* Case and punctuation are ignored: each engine has its own habits. */
static bool
ends_with_any(const char *key, const char *const *endings)
{
	char *letters = asc_tolower(key, strlen(key));
	size_t length = 0;

	for (const char *c = letters; *c != '\0'; c++)
		if (strchr(".-_", *c) == NULL)
			letters[length++] = *c;

	for (; *endings != NULL; endings++)
	{
		size_t size = strlen(*endings);

		if (length >= size && memcmp(letters + length - size, *endings, size) == 0)
			return true;
	}
	return false;
}

bool
gf_property_is_login(const char *key)
{
	return strcmp(key, "username") == 0 || ends_with_any(key, secret_endings) ||
	       ends_with_any(key, identity_endings);
}

/* From a parameter such as password= or sslpassword=, or from user:password@host. */
static const char *
password_in_url(const char *url)
{
	const char *lower = asc_tolower(url, strlen(url));
	const char *parameter = strstr(lower, "password=");
	const char *host = strstr(url, "://");
	const char *at;
	const char *colon;

	if (parameter != NULL)
	{
		const char *start = url + (parameter - lower) + strlen("password=");

		return pnstrdup(start, strcspn(start, "&;"));
	}
	if (host == NULL)
		return NULL;
	host += strlen("://");
	at = host + strcspn(host, "@/?;");
	colon = memchr(host, ':', at - host);
	return *at == '@' && colon != NULL ? pnstrdup(colon + 1, at - colon - 1) : NULL;
}

const char *
gf_property_secret(const char *key, const char *value)
{
	return ends_with_any(key, secret_endings) ? value : password_in_url(value);
}

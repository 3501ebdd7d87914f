/*
 * Kerberos through MIT's GSSAPI library, which libpq uses too.
 */
#include "postgres.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include "utils/memutils.h"

#include "io/kerberos.h"
#include "io/peer.h"

/* Kept for the life of the backend. The library renews its tickets from the keytab. */
typedef struct Identity
{
	struct Identity *next;
	GfKerberos kerberos;
	gss_cred_id_t credentials;
} Identity;

struct GfKerberosSession
{
	const Identity *identity;
	const char *service;
	gss_name_t name;
	gss_ctx_id_t context;
};

static Identity *identities;

static void
check_status(OM_uint32 major, OM_uint32 minor, const char *principal, const char *service)
{
	OM_uint32 ignored;
	OM_uint32 position = 0;
	gss_buffer_desc text = GSS_C_EMPTY_BUFFER;
	const char *cause;

	if (!GSS_ERROR(major))
		return;
	gss_display_status(&ignored, minor != 0 ? minor : major,
	                   minor != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID, &position,
	                   &text);
	cause = gf_remote_text(text.value != NULL ? text.value : "", (int64) text.length);
	gss_release_buffer(&ignored, &text);
	ereport(ERROR, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
	        errmsg("Kerberos login of \"%s\" to \"%s\" failed", principal, service),
	        errdetail("%s.", cause),
	        errhint("Check the user mapping's options user and kerberos_keytab, and the database "
	                "server's krb5.conf."));
}

static gss_name_t
import_name(const char *text, const char *principal, const char *service)
{
	gss_buffer_desc buffer = {strlen(text), unconstify(char *, text)};
	gss_name_t name;
	OM_uint32 minor;
	OM_uint32 major = gss_import_name(&minor, &buffer, GSS_KRB5_NT_PRINCIPAL_NAME, &name);

	check_status(major, minor, principal, service);
	return name;
}

static gss_cred_id_t
acquire_credentials(const GfKerberos *kerberos, const char *service)
{
	static int caches;
	gss_key_value_element_desc places[] = {{"client_keytab", psprintf("FILE:%s", kerberos->keytab)},
	                                       {"ccache", psprintf("MEMORY:gravflink%d", caches++)}};
	gss_key_value_set_desc store = {lengthof(places), places};
	gss_name_t name = import_name(kerberos->principal, kerberos->principal, service);
	gss_cred_id_t credentials;
	OM_uint32 minor;
	OM_uint32 ignored;
	OM_uint32 major = gss_acquire_cred_from(&minor, name, GSS_C_INDEFINITE, gss_mech_set_krb5,
	                                        GSS_C_INITIATE, &store, &credentials, NULL, NULL);

	gss_release_name(&ignored, &name);
	check_status(major, minor, kerberos->principal, service);
	return credentials;
}

static const Identity *
find_identity(const GfKerberos *kerberos, const char *service)
{
	Identity found = {identities};

	for (const Identity *known = identities; known != NULL; known = known->next)
		if (strcmp(known->kerberos.keytab, kerberos->keytab) == 0 &&
		    strcmp(known->kerberos.principal, kerberos->principal) == 0)
			return known;

	found.credentials = acquire_credentials(kerberos, service);
	found.kerberos = (GfKerberos){MemoryContextStrdup(TopMemoryContext, kerberos->keytab),
	                              MemoryContextStrdup(TopMemoryContext, kerberos->principal)};
	identities = memcpy(MemoryContextAlloc(TopMemoryContext, sizeof(found)), &found, sizeof(found));
	return identities;
}

static void
end_session(void *argument)
{
	GfKerberosSession *session = argument;
	OM_uint32 ignored;

	if (session->context != GSS_C_NO_CONTEXT)
		gss_delete_sec_context(&ignored, &session->context, GSS_C_NO_BUFFER);
	gss_release_name(&ignored, &session->name);
}

GfKerberosSession *
gf_kerberos_begin(const GfKerberos *kerberos, const char *service)
{
	const char *realm = strrchr(kerberos->principal, '@');
	GfKerberosSession *session = palloc0(sizeof(GfKerberosSession));

	session->service =
		psprintf("%s%s", service, realm != NULL && strchr(service, '@') == NULL ? realm : "");
	session->identity = find_identity(kerberos, session->service);
	session->name = import_name(session->service, kerberos->principal, session->service);
	gf_on_reset(CurrentMemoryContext, end_session, session);
	return session;
}

static void
take_output(const GfKerberosSession *session, OM_uint32 major, OM_uint32 minor,
            gss_buffer_desc *output, StringInfo message)
{
	OM_uint32 ignored;

	resetStringInfo(message);
	if (output->length > 0)
		appendBinaryStringInfo(message, output->value, (int) output->length);
	gss_release_buffer(&ignored, output);
	check_status(major, minor, session->identity->kerberos.principal, session->service);
}

bool
gf_kerberos_step(GfKerberosSession *session, StringInfo token)
{
	gss_buffer_desc input = {token->len, token->data};
	gss_buffer_desc output = GSS_C_EMPTY_BUFFER;
	OM_uint32 minor;
	OM_uint32 major = gss_init_sec_context(
		&minor, session->identity->credentials, &session->context, session->name, gss_mech_krb5,
		GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG, 0,
		GSS_C_NO_CHANNEL_BINDINGS, &input, NULL, &output, NULL, NULL);

	take_output(session, major, minor, &output, token);
	return major == GSS_S_COMPLETE;
}

void
gf_kerberos_wrap(GfKerberosSession *session, StringInfo message, bool encrypt)
{
	gss_buffer_desc input = {message->len, message->data};
	gss_buffer_desc output = GSS_C_EMPTY_BUFFER;
	OM_uint32 minor;
	OM_uint32 major =
		gss_wrap(&minor, session->context, encrypt, GSS_C_QOP_DEFAULT, &input, NULL, &output);

	take_output(session, major, minor, &output, message);
}

void
gf_kerberos_unwrap(GfKerberosSession *session, StringInfo message)
{
	gss_buffer_desc input = {message->len, message->data};
	gss_buffer_desc output = GSS_C_EMPTY_BUFFER;
	OM_uint32 minor;
	OM_uint32 major = gss_unwrap(&minor, session->context, &input, &output, NULL, NULL);

	/* A message that is replayed or out of order is no error to GSSAPI. */
	take_output(session, major == GSS_S_COMPLETE ? major : major | GSS_S_BAD_SIG, minor, &output,
	            message);
}

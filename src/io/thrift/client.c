/*
 * A Thrift connection: a non-blocking socket, and the envelope of calls and replies.
 */
#include "postgres.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "storage/latch.h"

#include "io/thrift/client.h"

/* The first word of a message: the protocol's version, and the kind of message. */
#define MESSAGE_CALL ((int32) 0x80010001)
#define MESSAGE_REPLY ((int32) 0x80010002)
#define MESSAGE_EXCEPTION ((int32) 0x80010003)

struct GfThriftClient
{
	GfThriftInput input;
	const GfPeer *peer;
	pgsocket socket;
	bool in_call;
	int32 sequence;
	size_t start;
	size_t end;
	char buffer[16 * 1024];
};

static void
disconnect(void *argument)
{
	GfThriftClient *client = argument;

	if (client->socket != PGINVALID_SOCKET)
		close(client->socket);
	client->socket = PGINVALID_SOCKET;
	client->in_call = false;
	client->start = client->end = 0;
}

/* After a send or a receive that moved nothing. */
static void
await_or_fail(const GfThriftClient *client, ssize_t result, int event)
{
	if (result == 0 || (errno != EAGAIN && errno != EINTR))
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
		        errmsg("lost the connection to %s", client->peer->name),
		        result == 0 ? errdetail("It closed the connection.") : errdetail("%m."));
	if (!gf_wait_socket(client->socket, event, gf_deadline(client->peer->request_timeout)))
		gf_raise_timeout(client->peer, false);
}

static void
fill_buffer(GfThriftClient *client)
{
	ssize_t received;

	while ((received = recv(client->socket, client->buffer, sizeof(client->buffer), 0)) <= 0)
		await_or_fail(client, received, WL_SOCKET_READABLE);
	client->start = 0;
	client->end = received;
	gf_usage.bytes += received;
}

static void
receive(GfThriftInput *input, void *bytes, size_t length)
{
	GfThriftClient *client = (GfThriftClient *) input;

	for (size_t done = 0; done < length;)
	{
		size_t count;

		if (client->start == client->end)
			fill_buffer(client);
		count = Min(length - done, client->end - client->start);
		memcpy((char *) bytes + done, client->buffer + client->start, count);
		client->start += count;
		done += count;
	}
}

static void
transmit(const GfThriftClient *client, const StringInfoData *message)
{
	for (ssize_t done = 0; done < message->len;)
	{
		ssize_t sent = send(client->socket, message->data + done, message->len - done, 0);

		if (sent > 0)
			done += sent;
		else
			await_or_fail(client, sent, WL_SOCKET_WRITEABLE);
	}
}

GfThriftClient *
gf_thrift_client(const GfPeer *peer)
{
	GfThriftClient *client = palloc0(sizeof(GfThriftClient));

	client->input = (GfThriftInput){.read = receive, .name = peer->name};
	client->peer = peer;
	client->socket = PGINVALID_SOCKET;
	gf_on_reset(CurrentMemoryContext, disconnect, client);
	return client;
}

/* Returns an errno. */
static int
connect_to(GfThriftClient *client, const struct addrinfo *address)
{
	int failure = 0;
	socklen_t size = sizeof(failure);
	int on = 1;

	disconnect(client);
	client->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (client->socket == PGINVALID_SOCKET ||
	    setsockopt(client->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
	    (connect(client->socket, address->ai_addr, address->ai_addrlen) != 0 &&
	     errno != EINPROGRESS))
		return errno;

	client->in_call = true;
	if (!gf_wait_socket(client->socket, WL_SOCKET_WRITEABLE,
	                    gf_deadline(client->peer->connect_timeout)))
		return ETIMEDOUT;
	client->in_call = false;
	return getsockopt(client->socket, SOL_SOCKET, SO_ERROR, &failure, &size) != 0 ? errno : failure;
}

const char *
gf_thrift_connect(GfThriftClient *client, const char *host, const char *port)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	struct addrinfo *addresses;
	volatile int failure = getaddrinfo(host, port, &hints, &addresses);

	if (failure != 0)
		return gai_strerror(failure);

	PG_TRY();
	{
		for (const struct addrinfo *address = addresses; address != NULL;
		     address = address->ai_next)
			if ((failure = connect_to(client, address)) == 0)
				break;
	}
	PG_FINALLY();
	{
		freeaddrinfo(addresses);
	}
	PG_END_TRY();

	if (failure == 0)
		return NULL;
	disconnect(client);
	return pstrdup(strerror(failure));
}

bool
gf_thrift_is_connected(GfThriftClient *client)
{
	char unexpected;

	return client->socket != PGINVALID_SOCKET && !client->in_call &&
	       recv(client->socket, &unexpected, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

GfThrift *
gf_thrift_call(GfThriftClient *client, const char *method, const GfThrift *arguments)
{
	GfThriftInput *input = &client->input;
	StringInfoData message;
	GfThrift *result;
	int64 kind;

	initStringInfo(&message);
	gf_thrift_encode(&message, gf_thrift_integer(GF_THRIFT_I32, MESSAGE_CALL));
	gf_thrift_encode(&message, gf_thrift_string(method));
	gf_thrift_encode(&message, gf_thrift_integer(GF_THRIFT_I32, ++client->sequence));
	gf_thrift_encode(&message, arguments);

	gf_note_request(client->peer, "%s", method);
	client->in_call = true;
	transmit(client, &message);

	input->used = 0;
	kind = gf_thrift_decode(input, GF_THRIFT_I32)->integer;
	if ((kind != MESSAGE_REPLY && kind != MESSAGE_EXCEPTION) ||
	    strcmp(gf_thrift_decode(input, GF_THRIFT_STRING)->text, method) != 0 ||
	    gf_thrift_decode(input, GF_THRIFT_I32)->integer != client->sequence)
		gf_thrift_raise_garbled(input, "It does not begin as the answer to our call would.");
	result = gf_thrift_decode(input, GF_THRIFT_STRUCT);
	client->in_call = false;

	if (kind == MESSAGE_EXCEPTION)
		ereport(ERROR, errcode(ERRCODE_FDW_ERROR),
		        errmsg("%s failed in %s", client->peer->name, method),
		        errdetail("%s", gf_remote_text(gf_thrift_text(result, 1), -1)));
	return result;
}

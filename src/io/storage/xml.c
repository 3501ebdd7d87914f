/*
 * Reads XML with libxml2. No entity is expanded and nothing else is loaded.
 */
#include "postgres.h"

#include <libxml/parser.h>

#include "lib/stringinfo.h"

#include "io/peer.h"
#include "io/storage/xml.h"

static void
free_document(void *document)
{
	xmlFreeDoc(document);
}

xmlNode *
gf_xml_parse(const char *text, size_t length)
{
	xmlDoc *document = xmlReadMemory(text, (int) length, NULL, NULL,
	                                 XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);

	if (document == NULL)
		return NULL;
	gf_on_reset(CurrentMemoryContext, free_document, document);

	/* What refers to an entity would lose part of its text. */
	if (document->intSubset != NULL && document->intSubset->entities != NULL)
		return NULL;
	return xmlDocGetRootElement(document);
}

bool
gf_xml_is(const xmlNode *node, const char *name)
{
	return node != NULL && node->type == XML_ELEMENT_NODE &&
	       strcmp((const char *) node->name, name) == 0;
}

static char *
text_of(const xmlNode *first)
{
	StringInfoData text;

	initStringInfo(&text);
	for (const xmlNode *node = first; node != NULL; node = node->next)
		if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
			appendStringInfoString(&text, (const char *) node->content);
	return repalloc(text.data, text.len + 1);
}

char *
gf_xml_text(const xmlNode *parent, const char *name)
{
	for (const xmlNode *node = parent ? parent->children : NULL; node != NULL; node = node->next)
		if (gf_xml_is(node, name))
			return text_of(node->children);
	return NULL;
}

char *
gf_xml_attribute(const xmlNode *node, const char *name)
{
	for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
		if (strcmp((const char *) attribute->name, name) == 0)
			return text_of(attribute->children);
	return NULL;
}

/*
 * For the shim's callbacks, which run below C++ frames through which no error may jump.
 */
#ifndef GF_FORMAT_ARROW_SHIELD_H
#define GF_FORMAT_ARROW_SHIELD_H

/*
 * Runs a statement unless "error" is set, and sets that to what it raises. The caller of the shim
 * must raise it again.
 */
#define GF_SHIELDED(error, statement)                                                              \
	do                                                                                             \
	{                                                                                              \
		MemoryContext shielded_context = CurrentMemoryContext;                                     \
                                                                                                   \
		if ((error) != NULL)                                                                       \
			break;                                                                                 \
		PG_TRY();                                                                                  \
		{                                                                                          \
			statement;                                                                             \
		}                                                                                          \
		PG_CATCH();                                                                                \
		{                                                                                          \
			MemoryContextSwitchTo(shielded_context);                                               \
			(error) = CopyErrorData();                                                             \
			FlushErrorState();                                                                     \
		}                                                                                          \
		PG_END_TRY();                                                                              \
	} while (0)

#endif

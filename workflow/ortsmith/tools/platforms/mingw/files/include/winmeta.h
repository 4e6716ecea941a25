// Its constants are used only in events, and TraceLoggingProvider.h discards those.
#pragma once

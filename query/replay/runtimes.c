#include "query/replay/runtimes.h"

#include "base/alloc.h"

const char system_libraries[] =
	"/usr/lib/*-linux-*/*.so*|/lib/*-linux-*/*.so*|/usr/lib/lib*.so*|/lib/lib*.so*|"
	"/usr/lib64/lib*.so*|/lib64/lib*.so*|/usr/lib32/lib*.so*|/lib32/lib*.so*";

const char system_programs[] = "/usr/*|/bin/*|/sbin/*";

/* In a static program only its name marks a function as libc's. Its local ones come last. */
static const char c_library_functions[] =
	"__*|_IO_*|_dl_*|_nl_*|_int_*|_itoa*|_exit|_Fork|_Unwind_*|pthread_*|posix_*|"
	"sem_wait|sem_timedwait|sem_post|clone|clone3|fork|vfork|execve|exit|wait4|waitpid|syscall|"
	"sched_yield|sleep|usleep|nanosleep|clock_nanosleep|clock_gettime|gettimeofday|time|clock|"
	"getpid|getppid|malloc|calloc|realloc|free|cfree|memalign|aligned_alloc|brk|sbrk|mmap|"
	"mmap64|munmap|mremap|mprotect|madvise|memcpy|memmove|mempcpy|memset|memcmp|bcmp|memchr|"
	"memrchr|memmem|strlen|strnlen|strcmp|strncmp|strcasecmp|strncasecmp|strcoll|strcpy|stpcpy|"
	"strncpy|strcat|strchr|strchrnul|strrchr|strstr|strspn|strcspn|strpbrk|strtok|strtok_r|"
	"strdup|strtol|strtoll|strtoul|strtoull|strtod|strtof|strftime|atoi|atol|atof|qsort|"
	"qsort_r|bsearch|rand|rand_r|random|random_r|open|open64|openat|close|read|readv|pread|"
	"pread64|write|writev|pwrite|pwrite64|lseek|lseek64|fsync|fdatasync|stat|fstat|ioctl|fcntl|"
	"poll|ppoll|select|epoll_wait|epoll_pwait|accept|accept4|connect|send|sendto|sendmsg|recv|"
	"recvfrom|recvmsg|fopen|fclose|fflush|fread|fwrite|fgets|fputs|fgetc|fputc|getc|putc|puts|"
	"getline|getdelim|printf|fprintf|sprintf|snprintf|vfprintf|vsprintf|vsnprintf|sscanf|"
	"fscanf|sin|cos|tan|sincos|exp|log|pow|sqrt|sinf|cosf|expf|logf|powf|sinf32x|cosf32x|"
	"tanf32x|expf32x|logf32x|powf32x|start_thread|thread_start|msort_with_tmp*|sysmalloc*|"
	"systrim*|malloc_consolidate|unlink_chunk*|munmap_chunk|tcache_init*|alloc_perturb|"
	"new_do_write|hack_digit|str_to_mpn*|round_and_return|futex_wait|libc_start_main_stage2|"
	"printf_core";

/* The packages of Go's library, and its routines in assembly, which have no package. */
static const char go_functions[] =
	"runtime.*|runtime/*|internal/*|vendor/*|type:*|type..*|archive/*|bufio.*|bytes.*|cmp.*|"
	"compress/*|container/*|context.*|crypto.*|crypto/*|database/*|encoding/*|errors.*|flag.*|"
	"fmt.*|hash/*|html.*|html/*|image.*|image/*|io.*|io/*|iter.*|log.*|log/*|maps.*|math.*|"
	"math/*|mime.*|mime/*|net.*|net/*|os.*|os/*|path.*|path/*|reflect.*|regexp.*|regexp/*|"
	"slices.*|sort.*|strconv.*|strings.*|sync.*|sync/*|syscall.*|testing.*|text/*|time.*|"
	"unicode.*|unicode/*|aeshashbody|cmpbody|countbody|indexbody|indexbytebody|memeqbody|gogo|"
	"gcWriteBarrier|callRet|gosave_systemstack_switch|setg_gcc|_rt0_*|crosscall*|x_cgo_*|"
	"_cgo_*";

const struct runtime runtimes[] = {
	/* C, wherever its libraries were installed. */
	{ .objects = "leadsamp-heap-*.so|"
		     "libc.so*|libc-2*|libc.musl*|ld-linux*|ld-musl*|ld-2*|libm.so*|libm-2*|"
		     "libpthread*|libgcc_s*|libgomp*|libomp*|libgfortran*|libasan*|libtsan*",
	  .functions = "_start|_init|_fini|*@plt" },
	{ .functions = c_library_functions,
	  .signs = "__libc_*|_IO_*|_int_malloc|_int_free|start_thread|__memmove_*|__memcpy_*|"
		   "__memset_*|__memcmp_*|__strlen_*|__strcmp_*|msort_with_tmp*",
	  .own_functions = "__*_MOD_*" },
	/* Allocators. */
	{ .objects = "libjemalloc*|libtcmalloc*|libmimalloc*",
	  .functions = "malloc|calloc|realloc|free|je_*|_rjem_*|tcmalloc::*" },
	/* C++. The compiler inlines a thread's or a std::function's lambda into its caller. */
	{ .objects = "libstdc++*|libc++*",
	  .functions =
		  "std::*|__gnu_cxx::*|__cxxabiv1::*|__cxa_*|__gxx_*|__gthread_*|"
		  "__dynamic_cast|operator new*|operator delete*|execute_native_thread_routine",
	  .own_functions = "std::thread::_State_impl<*{lambda*>::_M_run()|"
			   "std::thread::_State_impl<*$_*>::_M_run()|"
			   "std::_Function_handler<*{lambda*>::_M_invoke(*|"
			   "std::_Function_handler<*$_*>::_M_invoke(*",
	  .wrapped = "a lambda" },
	/* Rust. A thread's closure is inlined likewise. */
	{ .objects = "libstd-*.so",
	  .functions = "std::*|core::*|alloc::*|hashbrown::*|__rust*|__rdl_*|rust_*|main",
	  .signs = "_ZN3std*17h*E*|_ZN4core*17h*E*|_ZN5alloc*17h*E*|_RNv*|_RINv*",
	  .own_functions = "std::*::__rust_begin_short_backtrace*",
	  .wrapped = "a closure" },
	/* Go. */
	{ .functions = go_functions, .signs = "runtime.*" },
	/* Python. */
	{ .objects = "python|python3*|libpython3*|*/lib-dynload/*|libffi.so*",
	  .guests = "py::*",
	  .functions = "py::*:<frozen *|py::*/lib/python3*|py::*/lib64/python3*",
	  .own_functions = "py::*-packages/*" },
	/* The JVM, with the libraries of Java and of the other languages that it runs. */
	{ .objects =
		  "java|libjvm.so|libjava.so|libjli.so|libnio.so|libnet.so|libzip.so|libjimage.so|"
		  "libverify.so|libextnet.so|libjsvml.so|libsimdsort.so|libmanagement*.so",
	  .functions = "* java.*(*|* javax.*(*|* jdk.*(*|* sun.*(*|* com.sun.*(*|* kotlin.*(*|"
		       "* kotlinx.coroutines.*(*|* scala.*(*|* clojure.lang.*(*|* clojure.core$*(*|"
		       "Ljava/*|Ljdk/*|Lsun/*" },
	/* The code that it generates for itself. */
	{ .functions = "Interpreter|StubRoutines*|Stub Generator *|I2C/C2I*|*adapters|*stub|*_blob|"
		       "*Blob|*_Java|C1 Runtime *|C2 Runtime *|Shared Runtime *|resolve_*_call|"
		       "vtable *|itable *|InlineCacheBuffer|*_barrier_slow|jni_fast_*|"
		       "native signature handlers|*Error throw_exception",
	  .signs = "* java.*(*|* jdk.*(*|* "
		   "*.main(java.*|Ljava/*|Interpreter|StubRoutines*|I2C/C2I*" },
	/* node. */
	{ .objects = "node|nodejs|libnode.so*",
	  .guests = "JS:*|LazyCompile:*|Function:*|InterpretedFunction:*",
	  .functions = "JS:* node:*|LazyCompile:* node:*|Function:* node:*|Script:* node:*|"
		       "Eval:* node:*|InterpretedFunction:* node:*|Builtin:*|BytecodeHandler:*" },
};

const size_t runtime_count = ARRAY_SIZE(runtimes);
_Static_assert(ARRAY_SIZE(runtimes) <= 32, "sets of runtimes are 32 bits wide");

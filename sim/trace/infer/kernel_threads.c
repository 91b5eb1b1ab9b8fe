#include "sim/trace/infer/kernel_threads.h"

#include <fnmatch.h>
#include <glib.h>

static const char *const patterns[] = {
	"kworker/*",	  "ksoftirqd/*",
	"migration/*",	  "swapper",
	"swapper/*",	  "cpuhp/*",
	"watchdog/*",	  "idle_inject/*",
	"ktimers/*",	  "irq/[0-9]*",
	"irq_work/*",	  "rcu_*",
	"rcu[bcg]/*",	  "rcuo[bgps]/*",
	"kthreadd",	  "kswapd[0-9]*",
	"kcompactd*",	  "khugepaged",
	"ksmd",		  "khungtaskd",
	"kauditd",	  "kdevtmpfs",
	"oom_reaper",	  "watchdogd",
	"khelper",	  "jbd2/*",
	"kjournald*",	  "xfsaild/*",
	"btrfs-cleaner",  "btrfs-transacti",
	"f2fs_*",	  "md[0-9]*_*",
	"dmcrypt_write*", "mmcqd/*",
	"scsi_eh_*",	  "usb-storage",
	"flush-[0-9]*",	  "nfsd",
	"lockd",	  "napi/*",
	"sugov:*",	  "cfinteractive",
	"kschedfreq:*",	  "psimon",
	"hwrng",	  "card[0-9]-crtc*",
	"kvm-pit/*",	  "pool_workqueue_",
	"pr/*",
};

/* Each pattern begins with a plain letter, which spares most of the slow calls to fnmatch(). */
bool looks_like_kernel_thread(const struct name *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (*patterns[i] == *name->text && fnmatch(patterns[i], name->text, 0) == 0)
			return true;
	return false;
}

int32_t vhost_owner(const struct name *name)
{
	static const char prefix[] = "vhost-";
	gint64 pid = 0;

	if (g_str_has_prefix(name->text, prefix))
		g_ascii_string_to_signed(name->text + sizeof(prefix) - 1, 10, 1, INT32_MAX, &pid,
					 NULL);
	return (int32_t)pid;
}

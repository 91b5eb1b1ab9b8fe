/*
 * Where kernels differ in a way that the shim must know, build.sh compiles each part of this file
 * alone. If the part PROBE_X compiles, the shim is built with HAVE_X.
 */
#include <linux/sched.h>

#ifdef PROBE_PCPU_HOT
static const size_t probe = sizeof(pcpu_hot.current_task);
#endif

#ifdef PROBE_GUEST_CPU_CAPS
#include <linux/kvm_host.h>
static const size_t probe = sizeof(((struct kvm_vcpu_arch *)0)->cpu_caps);
#endif

#ifdef PROBE_SVM_TSS
#include <linux/kvm_host.h>

#include "svm/svm.h"
static const size_t probe = sizeof(svm_data.tss_desc);
#endif

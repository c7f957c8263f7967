# A 32-bit x86 program that makes system calls through its vdso. It needs no C library.
	.globl _start
_start:	mov (%esp), %eax
	lea 8(%esp,%eax,4), %esi
1:	lodsl			# past the environment
	test %eax, %eax
	jnz 1b
2:	lodsl			# to AT_SYSINFO
	mov %eax, %edx
	lodsl
	cmp $32, %edx
	jne 2b
	mov %eax, %edi
	mov $3000000, %esi
3:	mov $64, %eax		# getppid
	call *%edi
	dec %esi
	jnz 3b
	mov $1, %eax		# exit
	xor %ebx, %ebx
	int $0x80

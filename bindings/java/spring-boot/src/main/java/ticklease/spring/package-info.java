/**
 * The Spring Boot starter. Put {@link ticklease.spring.OncePerTick} on a {@code @Scheduled} method,
 * and each of its ticks runs on one replica.
 */
package ticklease.spring;
